; Installs for one user, so it needs no administrator. build.py defines VERSION, STAGE and OUT.
Target amd64-unicode
ManifestDPIAware true
RequestExecutionLevel user
SetCompressor zlib
Name "teachcam"
OutFile "${OUT}"
BrandingText "teachcam ${VERSION}"

!include LogicLib.nsh
!include MUI2.nsh
!include WinMessages.nsh

!define ENTRY "Software\Microsoft\Windows\CurrentVersion\Uninstall\teachcam"
!define PYTHON "$INSTDIR\python\pythonw.exe"
!define WINDOW "-m app.start"

!define MUI_ICON "${STAGE}/teachcam.ico"
!define MUI_UNICON "${STAGE}/teachcam.ico"
!define MUI_WELCOMEPAGE_TEXT "This installs teachcam ${VERSION} for you alone, in place of any earlier version. \
    Your objects, datasets and settings are kept.$\n$\nIt is free software under the AGPL-3.0."
!define MUI_FINISHPAGE_RUN "${PYTHON}"
!define MUI_FINISHPAGE_RUN_PARAMETERS "${WINDOW}"
!define MUI_UNCONFIRMPAGE_TEXT_TOP "teachcam will be removed. Your objects, datasets and settings are kept."
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

!macro RequireClosed program ; Windows lets nobody write to a program that runs
    ${DoWhile} ${FileExists} "${program}"
        ClearErrors
        FileOpen $0 "${program}" a
        ${IfNot} ${Errors}
            FileClose $0
            ${Break}
        ${EndIf}
        MessageBox MB_RETRYCANCEL "teachcam is running. Close it, and press Retry." /SD IDCANCEL IDRETRY +2
        Abort "teachcam is running. Nothing was changed."
    ${Loop}
!macroend

!macro RequireAllClosed
    !insertmacro RequireClosed "${PYTHON}"
    !insertmacro RequireClosed "$INSTDIR\python\python.exe"
!macroend

!macro RemoveProgram
    RMDir /r "$INSTDIR\python"
    RMDir /r "$INSTDIR\licences"
    RMDir /r "$INSTDIR\bin"
!macroend

!macro ChangePath action
    ExecWait '"${PYTHON}" "$INSTDIR\python\user_path.py" ${action} "$INSTDIR\bin"'
    SendMessage ${HWND_BROADCAST} ${WM_SETTINGCHANGE} 0 "STR:Environment" /TIMEOUT=2000
!macroend

Function .onInit
    StrCpy $INSTDIR "$LOCALAPPDATA\Programs\teachcam" ; no choice, as an upgrade empties folders in it
FunctionEnd

Section
    !insertmacro RequireAllClosed
    !insertmacro RemoveProgram
    SetOutPath "$INSTDIR"
    File /r "${STAGE}/*"
    WriteUninstaller "$INSTDIR\uninstall.exe"
    !insertmacro ChangePath add
    ExecWait '"${PYTHON}" -c "import app.launch, app.shell.window"' ; compiles what the first start needs

    SetOutPath "$PROFILE" ; the shortcut's working folder
    CreateShortcut "$SMPROGRAMS\teachcam.lnk" "${PYTHON}" "${WINDOW}" "$INSTDIR\teachcam.ico"
    WriteRegStr HKCU "${ENTRY}" DisplayName "teachcam"
    WriteRegStr HKCU "${ENTRY}" DisplayVersion "${VERSION}"
    WriteRegStr HKCU "${ENTRY}" DisplayIcon "$INSTDIR\teachcam.ico"
    WriteRegStr HKCU "${ENTRY}" UninstallString '"$INSTDIR\uninstall.exe"'
    WriteRegDWORD HKCU "${ENTRY}" NoModify 1
    WriteRegDWORD HKCU "${ENTRY}" NoRepair 1
SectionEnd

Section Uninstall
    StrCpy $INSTDIR "$LOCALAPPDATA\Programs\teachcam" ; also if this file was moved
    !insertmacro RequireAllClosed
    !insertmacro ChangePath remove
    !insertmacro RemoveProgram
    Delete "$INSTDIR\teachcam.ico"
    Delete "$INSTDIR\uninstall.exe"
    RMDir "$INSTDIR"
    Delete "$SMPROGRAMS\teachcam.lnk"
    DeleteRegKey HKCU "${ENTRY}"
SectionEnd
