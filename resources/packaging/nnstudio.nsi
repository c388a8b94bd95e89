; The Windows installer. build.py passes VERSION, ICON, BUNDLE (the folder that PyInstaller made) and OUT.
; For a lab:  nnstudio-setup.exe /S [/D=C:\Some folder]

Unicode true
!if /FileExists "${NSISDIR}/Stubs/lzma_solid-amd64-unicode" ; Debian's NSIS has it, and a 64-bit Wine needs it
    Target amd64-unicode
!endif
ManifestDPIAware true
RequestExecutionLevel user
SetCompressor /SOLID lzma

!include MUI2.nsh
!define KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\NN Studio"

Name "NN Studio"
BrandingText "NN Studio ${VERSION}"
OutFile "${OUT}"
InstallDir "$LOCALAPPDATA\Programs\NN Studio"
InstallDirRegKey HKCU "${KEY}" "InstallLocation"

!define MUI_ICON "${ICON}"
!define MUI_UNICON "${ICON}"
!define MUI_FINISHPAGE_RUN "$INSTDIR\nnstudio-app.exe"
!define MUI_UNCONFIRMPAGE_TEXT_TOP "NN Studio will be removed. Your runs, drawings and settings stay."
!insertmacro MUI_PAGE_DIRECTORY
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

; A program that is running cannot be opened for writing.
!macro RefuseIfRunning program
    ${If} ${FileExists} "$INSTDIR\${program}"
        ClearErrors
        FileOpen $0 "$INSTDIR\${program}" a
        ${If} ${Errors}
            MessageBox MB_OK|MB_ICONSTOP "Close NN Studio, then try again." /SD IDOK
            Abort
        ${EndIf}
        FileClose $0
    ${EndIf}
!macroend

; Only the app's own files are ever deleted, since the user may have chosen a folder that holds others.
!macro RemoveFiles
    !insertmacro RefuseIfRunning nnstudio-app.exe
    !insertmacro RefuseIfRunning nnstudio.exe
    Delete "$INSTDIR\nnstudio-app.exe"
    Delete "$INSTDIR\nnstudio.exe"
    ${If} ${FileExists} "$INSTDIR\_internal\nnstudio_data\*.*"
        RMDir /r "$INSTDIR\_internal"
    ${EndIf}
!macroend

Section
    !insertmacro RemoveFiles
    SetOutPath "$INSTDIR"
    File /r "${BUNDLE}\*"
    WriteUninstaller "$INSTDIR\nnstudio-uninstall.exe"

    SetOutPath "$DOCUMENTS" ; where the app's file dialogs start
    CreateShortcut "$SMPROGRAMS\NN Studio.lnk" "$INSTDIR\nnstudio-app.exe"

    WriteRegStr HKCU "${KEY}" "DisplayName" "NN Studio"
    WriteRegStr HKCU "${KEY}" "DisplayVersion" "${VERSION}"
    WriteRegStr HKCU "${KEY}" "DisplayIcon" "$INSTDIR\nnstudio-app.exe"
    WriteRegStr HKCU "${KEY}" "InstallLocation" "$INSTDIR"
    WriteRegStr HKCU "${KEY}" "UninstallString" '"$INSTDIR\nnstudio-uninstall.exe"'
    WriteRegStr HKCU "${KEY}" "QuietUninstallString" '"$INSTDIR\nnstudio-uninstall.exe" /S'
    WriteRegDWORD HKCU "${KEY}" "NoModify" 1
    WriteRegDWORD HKCU "${KEY}" "NoRepair" 1
SectionEnd

; The user's runs are in %LOCALAPPDATA%\nnstudio, which is left alone.
Section Uninstall
    !insertmacro RemoveFiles
    Delete "$INSTDIR\NN-STUDIO-LICENCE.txt"
    Delete "$INSTDIR\MNIST-CREDIT.md"
    Delete "$INSTDIR\NAMES-CREDIT.md"
    Delete "$INSTDIR\THIRD-PARTY-NOTICES.txt"
    Delete "$INSTDIR\nnstudio-uninstall.exe"
    RMDir "$INSTDIR"
    Delete "$SMPROGRAMS\NN Studio.lnk"
    DeleteRegKey HKCU "${KEY}"
SectionEnd
